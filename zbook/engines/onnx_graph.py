"""Runs a voice's ONNX graph, and rewrites it to be repeatable and faster."""

import onnx
from onnx.helper import make_node as make
from onnxruntime import InferenceSession, SessionOptions

_CONVOLUTIONS = ("Conv", "ConvTranspose")
_ELEMENTWISE = ("Add", "LeakyRelu", "Tanh")
_AXIS = "plane/axis"


def one_core_session(model: onnx.ModelProto) -> InferenceSession:
    options = SessionOptions()
    # Sentences side by side use the cores better than threads within a sentence do.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def take_noise_as_input(graph: onnx.GraphProto) -> list[str]:
    """Replace an ONNX graph's random nodes with inputs that can be seeded. Return their names."""
    inputs: list[str] = []
    nodes = []
    for node in graph.node:
        if node.op_type != "RandomNormalLike":
            nodes.append(node)
            continue
        like, name = node.input[0], f"noise{len(inputs)}"
        inputs.append(name)
        graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None]))
        nodes += [
            make("Constant", [], [f"{name}/0"], value_int=0),
            make("Constant", [], [f"{name}/1"], value_int=1),
            make("Size", [like], [f"{name}/wanted"]),
            make("Size", [name], [f"{name}/given"]),
            make("Range", [f"{name}/0", f"{name}/wanted", f"{name}/1"], [f"{name}/count"]),
            make("Mod", [f"{name}/count", f"{name}/given"], [f"{name}/index"]),
            make("Gather", [name, f"{name}/index"], [f"{name}/flat"]),
            make("Shape", [like], [f"{name}/shape"]),
            make("Reshape", [f"{name}/flat", f"{name}/shape"], node.output),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)
    return inputs


def convolve_in_two_dimensions(graph: onnx.GraphProto) -> None:
    """Turn 1-D convolutions into 2-D ones, for which alone onnxruntime has fast kernels."""
    # A kernel that is one wide is a matrix product already, and one for each channel gains nothing.
    weights = {
        tensor.name: tensor
        for tensor in graph.initializer
        if len(tensor.dims) == 3 and min(tensor.dims[1:]) > 1
    }
    planes: dict[str, str] = {}
    nodes = [make("Constant", [], [_AXIS], value_ints=[2])]
    for node in graph.node:
        if node.op_type in _CONVOLUTIONS and node.input[1] in weights:
            line = node.input[0]
            if line not in planes:
                planes[line] = f"{line}/plane"
                nodes.append(make("Unsqueeze", [line, _AXIS], [planes[line]]))
            _add_height(node, weights[node.input[1]])
            node.input[0] = planes[line]
        elif node.op_type in _ELEMENTWISE and all(name in planes for name in node.input):
            node.input[:] = [planes[name] for name in node.input]
        else:
            nodes.append(node)
            continue
        line = node.output[0]
        node.output[0] = planes[line] = f"{line}/plane"
        nodes += [node, make("Squeeze", [planes[line], _AXIS], [line])]
    used = {name for node in nodes for name in node.input} | {out.name for out in graph.output}
    graph.ClearField("node")
    graph.node.extend(node for node in nodes if used.intersection(node.output))


def _add_height(convolution: onnx.NodeProto, weight: onnx.TensorProto) -> None:
    if len(weight.dims) == 3:
        weight.dims.insert(2, 1)
    for attribute in convolution.attribute:
        if attribute.name in ("dilations", "kernel_shape", "strides"):
            attribute.ints.insert(0, 1)
        elif attribute.name == "output_padding":
            attribute.ints.insert(0, 0)
        elif attribute.name == "pads":
            before, after = attribute.ints
            attribute.ints[:] = [0, before, 0, after]
