"""The sorter against the simulated cell, judged by what happens to the lumps."""


from gangue_sim.offline import OfflineRun
from gangue_sim.scenario import changed, load_scenario

SECONDS = 45


def start(name="nominal", seed=11, **changes):
    """Under a camera at 10 Hz, which is both harder and quicker."""
    return OfflineRun(changed(load_scenario(name), {"camera": {"rate": 10}, **changes}), seed)


def outcome(name="nominal", seconds=SECONDS, **changes):
    run = start(name, **changes)
    run.run(seconds)
    return run.summary()


def cycle(*phases, **belt):
    return {"cycle": [{"seconds": s, "speed_factor": factor} for s, factor in phases], **belt}


def outage(kind):
    return {"arm1": {"outages": [{"kind": kind, "start": 15, "seconds": 12}]}}


def assert_safe(summary):
    faults = ("wrong_picks", "double_picks", "late_picks", "coal_picked")
    assert {fault: summary[fault] for fault in faults} == dict.fromkeys(faults, 0)


HARDSHIPS = {
    "none": {},
    "fast belt": {"belt": {"speed": 1.5}},
    "short stops": {"belt": cycle((5, 1), (1, 0))},
    "sudden stops": {"belt": cycle((7, 1), (2, 0), acceleration=5)},
    "reversal": {"belt": cycle((14, 1), (1, -1))},
    "wrap": {"encoder": {"wrap": 6.283185307}},
    "reset": {"encoder": {"resets": [20]}},
    "no encoder": {"sorter": {"encoder": {"source": "configured_speed"}}},
    "split boxes": {"detections": {"split": 0.15}},
    "merged boxes": {"detections": {"merged": 0.3}},
    "many missed boxes": {"detections": {"missed": 0.4}},
    "faulty arm": {"arms": outage("fault")},
    "mute arm": {"arms": outage("mute")},
    "dead arm": {"arms": outage("dead")},
    "no feedback": {"arms": {"arm1": {"feedback": False}}},
}
