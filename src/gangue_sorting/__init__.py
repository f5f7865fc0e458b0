"""Boxes to picks: calibration, belt travel, tracking, scheduling and the ledger."""
