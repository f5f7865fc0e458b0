"""The node that a plant would write around a peer: node.py ROS_PACKAGES MODEL."""

import sys

sys.path.append(sys.argv[1])

import numpy as np
import rclpy
import torch
from sensor_msgs.msg import Image
from ultralytics import YOLO
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

peer = YOLO(sys.argv[2], task="detect")
peer.predict(np.zeros((720, 1280, 3), np.uint8), imgsz=(384, 640), verbose=False)
torch.set_num_threads(1)  # more would fight OpenVINO's
rclpy.init(args=[])
node = rclpy.create_node("peer", namespace="peer")
publisher = node.create_publisher(Detection2DArray, "detections", 10)


def on_image(image: Image) -> None:
    bgr = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
    boxes = peer.predict(bgr, imgsz=(384, 640), verbose=False)[0].boxes
    answer = Detection2DArray(header=image.header)
    for x0, y0, x1, y1, score, class_id in boxes.data.tolist():
        detection = Detection2D(header=image.header, results=[ObjectHypothesisWithPose()])
        hypothesis, box = detection.results[0].hypothesis, detection.bbox
        hypothesis.class_id, hypothesis.score = str(int(class_id)), score
        box.center.position.x, box.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
        box.size_x, box.size_y = x1 - x0, y1 - y0
        answer.detections.append(detection)
    publisher.publish(answer)


node.create_subscription(Image, "camera/image_raw", on_image, 1)
rclpy.spin(node)
