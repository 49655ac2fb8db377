"""How far each step of a 1024² inspection is from the least work that it needs: python -m benchmarks.floor"""

import timeit
from unittest.mock import patch

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

from accel.scorer import INPUT_PLANES, Scorer
from benchmarks import peers
from edge import Inspector
from edge.lab.training.network import Network
from edge.pipeline.segment.measure import RING_PX


def least_ms(work, times=20):
    return 1000 * min(timeit.repeat(work, number=1, repeat=times))


def bytes_per_ms(images):
    """A vectorised pass that only reads, over frames that take turns as they do in a run."""
    return sum(image.nbytes for image in images) / least_ms(lambda: [image.max() for image in images])


def multiplies_per_ms(side=512):
    """What the runtime reaches on one large matrix product, on one thread."""
    tensors = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [side, side]) for name in "ab"]
    graph = helper.make_graph([helper.make_node("MatMul", ["a", "a"], ["b"])], "peak", tensors[:1], tensors[1:])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=10)
    options, feed = onnxruntime.SessionOptions(), {"a": np.ones((side, side), np.float32)}
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return side**3 / least_ms(lambda: session.run(None, feed))


def multiplies_per_px(side=64):
    import torch

    network, counts = Network().eval(), []
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(lambda conv, _, out: counts.append(conv.weight.numel() * out[0, 0].numel()))
    network(torch.zeros(1, INPUT_PLANES, side, side))
    return sum(counts) / side**2


def box_px(box, margin=0):
    return (box[2] - box[0] + 2 * margin) * (box[3] - box[1] + 2 * margin)


def main():
    images, inspector, run, shown_px = peers.parts(1024), Inspector(device="cpu"), Scorer.run, []
    with patch.object(Scorer, "run", lambda self, planes: shown_px.append(planes[:, 0].size) or run(self, planes)):
        results = [inspector.inspect(image) for image in images]
    traces = [[[step.ms for step in inspector.inspect(image).trace] for image in images] for _ in range(9)]
    taken = dict(zip((step.step for step in results[0].trace), np.median(traces, axis=0).mean(axis=0), strict=True))
    read, multiply = bytes_per_ms(images), multiplies_per_ms()
    print(f"This core reads {read / 1e6:.0f} GB/s and does {multiply / 1e6:.0f} G multiply-adds a second")
    around_findings = sum(box_px(finding.box, RING_PX) for result in results for finding in result.findings)
    needs = {
        "check": (images[0].nbytes, 0),
        "locate": (images[0].nbytes, 0),
        "detect": (sum(region.area_px for result in results for region in result.regions) / len(images), 0),
        "score": (0, multiplies_per_px() * sum(shown_px) / len(images)),
        "measure": (around_findings / len(images), 0),
    }
    for step, (size, multiplies) in needs.items():
        floor, ms = size / read + multiplies / multiply, taken.pop(step)
        need = f"{multiplies / 1e6:.0f} M multiply-adds" if multiplies else f"{size / 1000:.0f} kB"
        print(f"{step:<9}{need:<22}floor {floor:.4f} ms   takes {ms:.2f} ms   {ms / floor:.0f} ×")
    print(f"The other steps take {sum(taken.values()):.2f} ms")


if __name__ == "__main__":
    main()
