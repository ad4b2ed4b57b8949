"""Resampling, transposed windows and other operators on images, against ONNX Runtime."""

import numpy as np


def test_transposed_windows(g, check):
    x = g.input(g.random(2, 4, 3, 5), "n _ h w")
    w = g.random(4, 3, 3, 2)
    g("ConvTranspose", x, w, g.random(3), strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 0])
    for kernel, strides in [((4, 4), [2, 2]), ((3, 5), [2, 3]), ((1, 2), [3, 2])]:
        g("ConvTranspose", x, g.random(4, 5, *kernel), strides=strides, group=2, pads=[0, 1, 0, 0])
    g("ConvTranspose", x, w, strides=[2, 2], dilations=[2, 1])
    g("ConvTranspose", x, w, group=2, dilations=[2, 1])
    g("ConvTranspose", x, g.random(4, 1, 2, 2), group=4, strides=[2, 2])
    g("ConvTranspose", x, w, strides=[2, 2], output_shape=[6, 9])
    for auto_pad in ["SAME_UPPER", "SAME_LOWER"]:
        g("ConvTranspose", x, w, strides=[2, 1], auto_pad=auto_pad)
    g("ConvTranspose", g.input(g.random(2, 2, 3), "n _ h"), g.random(2, 1, 8), strides=[4])
    columns = g.input(g.random(2, 8, 12), "n")
    g("Col2Im", columns, [5, 5], [2, 2], strides=[2, 1], pads=[1, 0, 1, 1], dilations=[1, 2])
    check()


def test_pool_indices_and_norms(g, check):
    x = g.input(np.round(g.random(2, 5, 7, 6)), "n c h w")
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1]}
    for order in [0, 1]:
        g.multi("MaxPool", 2, x, storage_order=order, **window)
    for p in [1, 2, 3]:
        g("LpPool", x, p=p, **window)
    g("GlobalLpPool", x, p=3)
    g("LRN", x, size=3, alpha=0.5, bias=2.0)
    g("MeanVarianceNormalization", x)
    g("Hardmax", x, axis=1)
    g("CenterCropPad", x, [4, 9], axes=[2, 3])
    check()


def test_resize_filters_and_crops(g, check):
    x = g.input(g.random(1, 2, 9, 8), "n c h w")
    for mode in ["linear", "cubic"]:
        g("Resize", x, "", [1, 1, 0.4, 0.75], mode=mode, antialias=1)
        g("Resize", x, "", "", [4, 11], axes=[2, 3], mode=mode, antialias=1, exclude_outside=1)
    for policy in ["not_larger", "not_smaller"]:
        g("Resize", x, "", "", [5, 7], axes=[2, 3], keep_aspect_ratio_policy=policy)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    g("Resize", x, [0.2, 0.1, 1.3, 0.8], "", [4, 5], axes=[2, 3], mode="linear", **crop)
    check()


def test_sampling(g, check):
    x, grid = g.input(g.random(2, 3, 5, 4), "n c h w"), g.input(g.random(2, 3, 6, 2), "n c")
    for mode, padding, corners in [
        ("linear", "zeros", 0),
        ("linear", "reflection", 1),
        ("nearest", "border", 1),
        ("nearest", "reflection", 0),
        ("cubic", "zeros", 1),
    ]:
        g("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=corners)
    g("AffineGrid", g.input(g.random(2, 2, 3), "n"), g("Shape", x))
    regions = g.input(np.float32([[0, 0, 7, 9], [1.5, 2, 3, 4], [-4, -1, 12, 5]]), "c")
    for form in [{}, {"sampling_ratio": 2, "mode": "max"}]:
        g("RoiAlign", x, regions, [1, 0, 1], output_height=2, spatial_scale=0.5, **form)
    check()
