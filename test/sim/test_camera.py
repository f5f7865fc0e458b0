import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gangue_sim.camera import Camera, CameraSettings

tilts = st.floats(-0.3, 0.3)
points = st.tuples(st.floats(-1, 1), st.floats(-0.5, 0.5), st.floats(0, 0.3))


@given(tilts, tilts, st.floats(-3, 3), points)
def test_projection_agrees_with_opencv(pitch, roll, yaw, point):
    camera = Camera(CameraSettings(pitch=pitch, roll=roll, yaw=yaw))
    rotation, shift = cv2.Rodrigues(camera.rotation.T)[0], -camera.rotation.T @ camera.position
    expected = cv2.projectPoints(np.array([point]), rotation, shift, camera.K, camera.distortion)[0]
    assert camera.project(np.array(point)) == pytest.approx(expected.ravel(), abs=0.05)


@given(points)
def test_a_pixel_leads_back_to_its_point_on_the_belt(point):
    camera = Camera()
    pixel = camera.project(np.array([[*point[:2], 0]]))
    assert camera.on_belt(pixel)[0] == pytest.approx(point[:2], abs=1e-4)


def test_the_reference_camera_sees_the_whole_width_with_the_flow_to_the_right():
    camera = Camera()
    edges = np.array([[x, y, 0] for y in (0.5, -0.5) for x in np.linspace(-0.9, 0.9, 10)])
    pixels = camera.project(edges)
    assert ((pixels > 0) & (pixels < (1280, 720))).all()
    assert (np.diff(pixels[:10, 0]) > 0).all()
