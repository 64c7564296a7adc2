"""Commands as messages. The last before a rest are labelled, so that no watchdog awaits more."""

from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from mrf_policy_ros.arrays import Floats

_AT_REST = "at_rest"


def command_message(commands: Floats, is_at_rest: bool) -> Float64MultiArray:
    message, size = Float64MultiArray(data=commands.tolist()), len(commands)
    if is_at_rest:
        message.layout.dim = [MultiArrayDimension(label=_AT_REST, size=size, stride=size)]
    return message


def leaves_at_rest(message: Float64MultiArray) -> bool:
    return any(each.label == _AT_REST for each in message.layout.dim)
