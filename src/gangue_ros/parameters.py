"""Settings as read-only ROS parameters."""

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from gangue_base.settings import (
    SettingsT,
    each_setting,
    load_settings,
    nest,
    range_of,
    unit_of,
)

_DECLARED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declare_settings(node: Node, group: type[SettingsT]) -> SettingsT:
    """Validates the parameters that the node was given, and declares every setting.

    The node needs `automatically_declare_parameters_from_overrides`. Without it, ROS drops a
    misspelt parameter in silence.
    """
    given: dict[str, object] = {
        # ROS cannot tell the type of an empty list, and gives no value for it.
        name: [] if parameter.value is None else parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(_DECLARED_BY_ROS)
    }
    settings = load_settings(group, nest(given), f"Parameters of {node.get_name()}")
    for name, field, value in each_setting(settings):
        descriptor = ParameterDescriptor(
            description=field.description or "",
            additional_constraints=f"Unit: {unit_of(field)}" if unit_of(field) else "",
            read_only=True,
            dynamic_typing=value is None or isinstance(value, list),
        )
        if value is not None and (within := range_of(field)):
            low, high = map(type(value), within)
            if isinstance(value, float):
                descriptor.floating_point_range = [
                    FloatingPointRange(from_value=low, to_value=high)
                ]
            else:
                descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        if node.has_parameter(name):
            node.undeclare_parameter(name)
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings
