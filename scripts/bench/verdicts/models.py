"""The apps' models, as the JSON that flatc turns into a .tflite file. None comes from the product's own model writer."""

import math
import struct
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


class Graph:
    """One subgraph. Tensors are known by their indices, and the last operator's result is the output."""

    def __init__(self) -> None:
        self.tensors: list[Json] = []
        self.buffers: list[Json] = [{}]
        self.codes: list[Json] = []
        self.operators: list[Json] = []
        self.inputs: list[int] = []

    def tensor(self, name: str, shape: list[int], element: str) -> int:
        self.tensors.append({"name": name, "shape": shape, "type": element})
        if element == "UINT8":
            self.tensors[-1]["quantization"] = {"scale": [1 / 255], "zero_point": [0]}
        return len(self.tensors) - 1

    def input(self, name: str, shape: list[int], element: str = "FLOAT32") -> int:
        self.inputs.append(self.tensor(f"serving_default_{name}:0", shape, element))
        return self.inputs[-1]

    def constant(self, shape: list[int], element: str, data: bytes) -> int:
        index = self.tensor(f"constant_{len(self.buffers)}", shape, element)
        self.tensors[index]["buffer"] = len(self.buffers)
        self.buffers.append({"data": list(data)})
        return index

    def weights(self, *shape: int) -> int:
        return self.constant(list(shape), "FLOAT32", struct.pack("<f", 0.01) * math.prod(shape))

    def integers(self, shape: list[int], values: list[int]) -> int:
        return self.constant(shape, "INT32", struct.pack(f"<{len(values)}i", *values))

    def apply(
        self, operator: str, inputs: list[int], shape: list[int], element: str = "FLOAT32", **options: Json
    ) -> int:
        """Adds an operator whose result has this shape. A keyword names the table of its options."""
        result = self.tensor(f"model/{operator.lower()}_{len(self.operators)}", shape, element)
        node: Json = {"opcode_index": len(self.codes), "inputs": inputs, "outputs": [result]}
        for table, fields in options.items():
            node |= {"builtin_options_type": table, "builtin_options": fields}
        self.codes.append({"builtin_code": operator, "version": 1})
        self.operators.append(node)
        return result

    def to_json(self) -> Json:
        self.tensors[-1]["name"] = "StatefulPartitionedCall:0"
        outputs = [len(self.tensors) - 1]
        subgraph = {"tensors": self.tensors, "inputs": self.inputs, "outputs": outputs, "operators": self.operators}
        return {"version": 3, "operator_codes": self.codes, "subgraphs": [subgraph], "buffers": self.buffers}


def convolved_image(graph: Graph, side: int, channels: int, element: str = "FLOAT32") -> int:
    image = graph.input("image", [1, side, side, 3], element)
    if element != "FLOAT32":
        image = graph.apply("DEQUANTIZE", [image], [1, side, side, 3])
    inputs = [image, graph.weights(channels, 3, 3, 3), graph.weights(channels)]
    options = {"padding": "SAME", "stride_w": 1, "stride_h": 1}
    return graph.apply("CONV_2D", inputs, [1, side, side, channels], Conv2DOptions=options)


def pool(graph: Graph, image: int, window: int, shape: list[int]) -> int:
    sizes = dict.fromkeys(["stride_w", "stride_h", "filter_width", "filter_height"], window)
    return graph.apply("AVERAGE_POOL_2D", [image], shape, Pool2DOptions={"padding": "VALID", **sizes})


def classifier(graph: Graph, side: int, element: str = "FLOAT32") -> None:
    pooled = pool(graph, convolved_image(graph, side, 8, element), side // 2, [1, 2, 2, 8])
    features = graph.apply("RESHAPE", [pooled, graph.integers([2], [1, 32])], [1, 32])
    inputs = [features, graph.weights(1001, 32), graph.weights(1001)]
    scores = graph.apply("FULLY_CONNECTED", inputs, [1, 1001], FullyConnectedOptions={})
    graph.apply("SOFTMAX", [scores], [1, 1001], SoftmaxOptions={"beta": 1.0})


def segmenter(graph: Graph, side: int) -> None:
    graph.apply("LOGISTIC", [convolved_image(graph, side, 2)], [1, side, side, 2])


def embedding(graph: Graph, tokens: int) -> None:
    inputs = [graph.weights(1000, 16), graph.input("tokens", [1, tokens], "INT32")]
    graph.apply("GATHER", inputs, [1, tokens, 16], GatherOptions={})


def too_new(graph: Graph, side: int) -> None:
    classifier(graph, side)
    next(code for code in graph.codes if code["builtin_code"] == "FULLY_CONNECTED")["version"] = 12


def custom(graph: Graph, name: str) -> None:
    graph.apply("CUSTOM", [convolved_image(graph, 64, 2)], [1, 64, 64, 2])
    graph.codes[-1]["custom_code"] = name


def binary(graph: Graph, operator: str, element: str, size: int) -> None:
    graph.apply(operator, [graph.input(name, [1, size], element) for name in "xy"], [1, size], element)


def softmax(graph: Graph, operator: str, size: int) -> None:
    options = {"SoftmaxOptions": {"beta": 1.0}} if operator == "SOFTMAX" else {}
    graph.apply(operator, [graph.input("scores", [2, size])], [2, size], "FLOAT32", **options)


def reciprocal(graph: Graph, size: int) -> None:
    inputs = [graph.integers([1, size], [1000] * size), graph.input("counts", [1, size], "INT32")]
    graph.apply("DIV", inputs, [1, size], "INT32")


def mirror_pad(graph: Graph, size: int) -> None:
    inputs = [graph.input("x", [size, size]), graph.integers([2, 2], [1, 1, 1, 1])]
    graph.apply("MIRROR_PAD", inputs, [size + 2, size + 2], MirrorPadOptions={"mode": "REFLECT"})


def padv2(graph: Graph, size: int) -> None:
    inputs = [graph.input("x", [size, size]), graph.input("paddings", [2, 2], "INT32"), graph.weights(1)]
    graph.apply("PADV2", inputs, [size + 2, size + 2])


FAMILIES: dict[str, Callable[[Graph, int], object]] = {
    "classifier": classifier,
    "quantised": lambda graph, side: classifier(graph, side, "UINT8"),
    "segmenter": segmenter,
    "embedding": embedding,
    "too_new": too_new,
    "custom": lambda graph, _: custom(graph, "Convolution2DTransposeBias"),
    "flex": lambda graph, _: custom(graph, "FlexErf"),
    # One operator each, of those in which corpora/regressions records a fault.
    "add": lambda graph, size: binary(graph, "ADD", "INT32", size),
    "div": lambda graph, size: binary(graph, "DIV", "INT32", size),
    "maximum": lambda graph, size: binary(graph, "MAXIMUM", "FLOAT32", size),
    "softmax": lambda graph, size: softmax(graph, "SOFTMAX", size),
    "log_softmax": lambda graph, size: softmax(graph, "LOG_SOFTMAX", size),
    "reciprocal": reciprocal,
    "mirror_pad": mirror_pad,
    "padv2": padv2,
}


def describe(name: str) -> Json:
    """The model of a name such as classifier-224: its family, and the size of its input."""
    family, _, size = name.partition("-")
    graph = Graph()
    FAMILIES[family](graph, int(size or 0))
    return graph.to_json()
