"""Downloads the examples' models into a folder, and records what PyTorch makes of them.

Usage: ask_pytorch.py FOLDER PROSE_FILE. compare.lua then holds tnp to the record.
"""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import timm
import torch
from huggingface_hub import snapshot_download
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

TEXTS = [
    "Où est le café? Ça coûte 12,50 €, señor. Zażółć gęślą jaźń; e\u0301, ǅ, straße.",
    "👩‍👩‍👧 emoji🙂🙂 between 🇫🇷words ❤️",
    "  runs   of    spaces \t\ttabs\n\n\n newlines\u00a0\u00a0and\u3000others  7  x   ",
    "I'm, you're, he'd've, 'tis, DON'T, it's'll ''s",
    "3.14159 x²+½ ٣٤ Ⅳ 2024-05-06 a1b22",
    "日本語のテキスト、Привет, мир! مرحبا بالعالم नमस्ते दुनिया",
    "<|im_start|>user\n<<|im_end|>> <b>not special</b>\x04\x00",
]
PROMPT = "Écris un poème   about the sea 🌊"
TOKENS, PROSE_TOKENS = 24, 1024


def download(name, folder):
    snapshot_download(
        name,
        local_dir=folder,
        allow_patterns=["*config.json", "tokenizer.json", "model.safetensors"],
    )
    return folder


def ask_transformers(folder, prose):
    # This class follows tokenizer.json to the letter.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    messages = [{"role": "user", "content": PROMPT}]
    chat = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    answer = model.generate(**chat, max_new_tokens=TOKENS, do_sample=False)
    tokens = torch.tensor([tokenizer.encode(prose)[:PROSE_TOKENS]])
    output = model(tokens, labels=tokens)
    record = {
        "texts": [{"text": text, "tokens": tokenizer.encode(text)} for text in [*TEXTS, prose]],
        "prompt": PROMPT,
        "tokens": TOKENS,
        "answer": tokenizer.decode(
            answer[0, chat["input_ids"].shape[1] :], skip_special_tokens=True
        ),
        "perplexity": output.loss.exp().item(),
    }
    return record, {"prose": tokens[0], "prose_logits": output.logits[0, 299].clone()}


def ask_timm(folder, photograph):
    model = timm.create_model("resnet18").eval()
    model.load_state_dict(load_file(folder / "model.safetensors"))
    settings = json.loads((folder / "config.json").read_text())["pretrained_cfg"]
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=settings))
    image = prepare(Image.open(photograph).convert("RGB"))
    return {"image": image.permute(1, 2, 0).contiguous(), "image_logits": model(image[None])[0]}


@torch.no_grad()
def main(folder, prose_file):
    photograph = folder / "cat.png"
    shutil.copy(Path(find_spec("skimage").origin).parent / "data/chelsea.png", photograph)
    chat_model = download("HuggingFaceTB/SmolLM2-135M-Instruct", folder / "smollm2")
    record, arrays = ask_transformers(chat_model, prose_file.read_text())
    arrays |= ask_timm(download("timm/resnet18.a1_in1k", folder / "resnet18"), photograph)
    (folder / "record.json").write_text(json.dumps(record))
    save_file(arrays, folder / "record.safetensors")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
