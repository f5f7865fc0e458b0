"""The public names. Most are relative, so that a namespace or a remapping moves them."""

IMAGE = "camera/image_raw"
NIR_IMAGE = "camera/nir/image_raw"
CAMERA_INFO = "camera/camera_info"
ENCODER = "belt/joint_states"

DETECTIONS = "detections"
LABEL_INFO = "label_info"
DETECTOR_INFO = "detector_info"
DEBUG_IMAGE = "debug_image"
PREVIEW = "preview/compressed"

LUMPS = "lumps"
CELL_STATUS = "cell_status"
MARKERS = "markers"
ENABLE = "enable"
SCORE = "score"

DIAGNOSTICS = "/diagnostics"
CLOCK = "/clock"
TF_STATIC = "/tf_static"

LATCHED = (LABEL_INFO, DETECTOR_INFO)
COMPRESSED_SUFFIX = "/compressed"
BELT_FRAME = "belt"

# Picks that come from a simulation or a recording stay under these.
SIM_NAMESPACE = "/sim"
REPLAY_NAMESPACE = "/replay"


def is_under(namespace: str, root: str) -> bool:
    return f"{namespace}/".startswith(f"{root}/")


def is_our_picture(topic: str) -> bool:
    """Whether the perception node draws it, so that it is no camera's."""
    return DEBUG_IMAGE in topic.split("/") or topic.endswith(f"/{PREVIEW}")


def of_arm(arm: str, topic: str) -> str:
    return f"arms/{arm}/{topic}"


def camera_info_beside(image_topic: str) -> str:
    """By image_transport's convention."""
    camera, slash, _ = image_topic.removesuffix(COMPRESSED_SUFFIX).rpartition("/")
    return f"{camera}{slash}camera_info"
