"""Public models with their real weights. Each entry gives a module and its sample arguments."""

import torch
from torch import nn


class FirstResult(nn.Module):
    def __init__(self, model, **options):
        super().__init__()
        self.model, self.options = model, options

    def forward(self, *inputs):
        return self.model(*inputs, **self.options)[0]


def _load(kind, name):
    import transformers

    return getattr(transformers, kind).from_pretrained(name, dtype=torch.float32).eval()


def _tokens(name, *texts):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)(texts, padding=len(texts) > 1, return_tensors="pt")


def _causal(name):
    ids = _tokens(name, "A vector register holds as many elements as the core allows.").input_ids
    return FirstResult(_load("AutoModelForCausalLM", name), use_cache=False).eval(), (ids,)


def _sentences(name):
    tokens = _tokens(name, "A short one.", "The shorter sentence is padded, and so masked.")
    return FirstResult(_load("AutoModel", name)).eval(), (tokens.input_ids, tokens.attention_mask)


def _speech(name):
    return FirstResult(_load("AutoModel", name).encoder).eval(), (torch.randn(1, 80, 3000),)


class _Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        narrower = nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential(*(narrower if stride > 1 else ()))

    def forward(self, x):
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        y += self.downsample(x)
        return y.relu_()


class ResNet18(nn.Module):
    """With the names of timm's weights. timm itself would need torchvision."""

    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.pool, self.fc = nn.MaxPool2d(3, 2, 1), nn.Linear(512, 1000)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(max(width // 2, 64), width), _Block(width, width))
            for width in (64, 128, 256, 512)
        )

    def forward(self, x):
        x = self.pool(self.bn1(self.conv1(x)).relu_())
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))


def _resnet(name):
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    model = ResNet18()
    model.load_state_dict(load_file(hf_hub_download(name, "model.safetensors")))
    return model.eval(), (torch.randn(1, 3, 224, 224),)


PUBLIC = {
    name: lambda name=name, load=load: load(name)
    for name, load in {
        "HuggingFaceTB/SmolLM2-135M-Instruct": _causal,
        "distilbert/distilgpt2": _causal,
        "sentence-transformers/all-MiniLM-L6-v2": _sentences,
        "timm/resnet18.a1_in1k": _resnet,
        "openai/whisper-tiny": _speech,
    }.items()
}
