"""frameworks.py NAME runs one framework on the GPU, and prints what it saw itself as JSON."""

import json
import sys
import tempfile


def transformer():
    """The Hugging Face Trainer in half precision, with a GradScaler, accumulation and workers."""
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

    torch.manual_seed(0)
    config = GPT2Config(vocab_size=8192, n_positions=256, n_embd=512, n_layer=4, n_head=8)
    data = [{"input_ids": row, "labels": row} for row in torch.randint(8192, (1280, 256))]
    with tempfile.TemporaryDirectory() as directory:
        arguments = TrainingArguments(
            directory,
            num_train_epochs=1,
            per_device_train_batch_size=32,
            gradient_accumulation_steps=2,
            gradient_checkpointing=True,
            fp16=True,
            dataloader_num_workers=2,
            report_to="none",
            save_strategy="no",
            disable_tqdm=True,
        )
        steps = Trainer(GPT2LMHeadModel(config), arguments, train_dataset=data).train().global_step
    return {"steps": steps, "peak": torch.cuda.max_memory_allocated()}


def compiled():
    """A model that is compiled into CUDA graphs, with NVTX ranges of the script's own."""
    import torch

    torch.manual_seed(0)
    layers = torch.nn.Linear(512, 512), torch.nn.GELU(), torch.nn.Linear(512, 512)
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    model = torch.compile(model, backend="cudagraphs", fullgraph=True)
    steps = 20
    for _ in range(steps):
        with torch.cuda.nvtx.range("my step"):
            optimizer.zero_grad()
            loss = model(torch.randn(4096, 512, device="cuda")).square().mean()
            loss.backward()
            optimizer.step()
    return {"steps": steps, "peak": torch.cuda.max_memory_allocated(), "loss": loss.item()}


def jax():
    import jax

    square = jax.numpy.ones((8192, 8192))
    (square @ square).block_until_ready()
    return {"peak": jax.local_devices()[0].memory_stats()["peak_bytes_in_use"]}


if __name__ == "__main__":
    print(json.dumps({f.__name__: f for f in (transformer, compiled, jax)}[sys.argv[1]]()))
