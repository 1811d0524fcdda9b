"""The peers' side of bench/models.lua. Each command prints one number."""

import json
import statistics
import sys
import timeit
from pathlib import Path

import torch


def attention(threads):
    """The median seconds of a call."""
    torch.set_num_threads(int(threads))
    q, k, v = torch.randn(3, 1, 9, 2048, 64)
    attend = torch.nn.functional.scaled_dot_product_attention
    return statistics.median(
        timeit.repeat(lambda: attend(q, k, v, is_causal=True), number=1, repeat=9)
    )


def write_gguf(folder, path):
    """Gives the number of arrays. The file has the right shapes, but is only good for timing."""
    import gguf
    from safetensors import safe_open

    config = json.loads(Path(folder, "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("no_vocab")
    for ours, theirs in {
        "num_hidden_layers": "block_count",
        "max_position_embeddings": "context_length",
        "hidden_size": "embedding_length",
        "intermediate_size": "feed_forward_length",
        "num_attention_heads": "head_count",
        "num_key_value_heads": "head_count_kv",
        "rms_norm_eps": "layer_norm_rms_eps",
        "vocab_size": "vocab_size",
    }.items():
        getattr(writer, f"add_{theirs}")(config[ours])
    renamer = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(Path(folder, "model.safetensors"), "pt") as weights:
        names = weights.keys()
        for name in names:
            stem = renamer.get_name(name.removesuffix(".weight"))
            writer.add_tensor(f"{stem}.weight", weights.get_tensor(name).float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    return len(names)


if __name__ == "__main__":
    print({"attention": attention, "gguf": write_gguf}[sys.argv[1]](*sys.argv[2:]))
