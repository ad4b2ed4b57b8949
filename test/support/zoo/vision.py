"""Image classifiers."""

from dataclasses import replace

import timm
import torch
import torchvision
import transformers
from torch import nn

from zoo.recipe import BATCH, Adapter, Recipe, perturb


def image_classifier(model: nn.Module) -> Recipe:
    """A convolutional classifier over 224x224 images."""
    perturb(model)
    for layer in model.modules():
        # onnxscript 0.5.6 gives two bias-free convolutions of one input the same
        # folded batch-norm bias, which breaks ResNet (microsoft/onnxscript#2680).
        if isinstance(layer, nn.Conv2d) and layer.bias is None:
            layer.bias = nn.Parameter(0.05 * torch.randn(layer.out_channels))
        # With untrained batch-norm statistics the activations vanish or explode,
        # so the statistics are taken from the one batch below.
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.randn(4, 3, 224, 224))
    return Recipe(
        Adapter(model, lambda m, image: [m(image)]),
        trace_inputs={"image": torch.randn(2, 3, 224, 224)},
        test_inputs={"image": torch.randn(3, 3, 224, 224)},
        dynamic_axes={"image": BATCH},
        output_names=["logits"],
    )


def resnet18() -> Recipe:
    """ResNet-18 at full size."""
    return image_classifier(torchvision.models.resnet18())


def resnet50() -> Recipe:
    """ResNet-50 at full size."""
    return image_classifier(torchvision.models.resnet50())


def mobilenet_v2() -> Recipe:
    """MobileNetV2 at full size: depthwise convolutions and ReLU6."""
    return image_classifier(torchvision.models.mobilenet_v2())


def mobilenet_v3() -> Recipe:
    """MobileNetV3-Small at full size: hard-swish and squeeze-and-excitation."""
    return image_classifier(torchvision.models.mobilenet_v3_small())


def vit() -> Recipe:
    """ViT-Tiny/16 cut to three layers."""
    config = transformers.ViTConfig(
        hidden_size=192, num_hidden_layers=3, num_attention_heads=3, intermediate_size=768
    )
    config.num_labels = 1000
    return vision_transformer(perturb(transformers.ViTForImageClassification(config)), batch=3)


def vision_transformer(model: nn.Module, batch: int) -> Recipe:
    return Recipe(
        Adapter(model, lambda m, image: [m(image).logits]),
        trace_inputs={"image": torch.randn(2, 3, 224, 224)},
        test_inputs={"image": torch.randn(batch, 3, 224, 224)},
        dynamic_axes={"image": BATCH},
        output_names=["logits"],
    )


def resnet18_int8_static() -> Recipe:
    """ResNet-18 in QDQ form: per-channel int8 weights, calibrated activations."""
    return replace(resnet18(), int8="static")


def resnet18_pretrained() -> Recipe:
    """timm's ImageNet weights, with the static shape that PyTorch exports by default."""
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    return Recipe(
        Adapter(model, lambda m, image: [m(image)]),
        trace_inputs={"image": torch.randn(1, 3, 224, 224)},
        test_inputs={"image": torch.randn(1, 3, 224, 224)},
        dynamic_axes={},
        output_names=["logits"],
    )
