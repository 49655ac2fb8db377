"""A model's view of a drawn frame, and models whose answers are known."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from edge.pipeline.image.check import check
from edge.pipeline.image.ground import material_map
from edge.pipeline.image.pixels import as_frame
from edge.pipeline.material import MaterialMap
from edge.pipeline.recipe import load_recipe
from edge.pipeline.segment.channels import view_of


def material_of(image):
    return material_map(check(as_frame(image), load_recipe("part")))


def flat_material(image, ground=220.0, darkest=50.0):
    """Against a level ground, for any array at all."""
    return MaterialMap(as_frame(image), np.array([ground, 0, 0, 0, 0, 0]), darkest, 1e-3)


def whole_view(material, inside, scale, joint):
    return view_of(material, (0, 0, inside.shape[1], inside.shape[0]), inside, scale, joint)


def write_constant_model(path, answer, from_solder=0.0):
    """Every pixel's void and crack get `answer`, plus `from_solder` in solder."""
    weights = np.zeros((2, 4, 1, 1), np.float32)
    weights[:, 3] = from_solder
    constants = {"weights": weights, "bias": np.full(2, answer, np.float32)}
    graph = helper.make_graph(
        [helper.make_node("Conv", ["planes", *constants], ["probabilities"])],
        "test",
        [helper.make_tensor_value_info("planes", TensorProto.FLOAT, ["n", 4, "h", "w"])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["n", 2, "h", "w"])],
        [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=10)
    helper.set_model_props(model, {"voidgauge.format": "1"})
    onnx.save(model, path)
    return path
