"""Fine-tunes distilgpt2 with the Hugging Face Trainer, accumulation and an evaluation."""

import importlib.util
import os

import torch
import transformers
from account import Account

MODEL = "distilbert/distilgpt2"
STEPS, ACCUMULATION, EVALUATION_BATCHES = 6, 2, 2
BATCH, LENGTH = (8, 256) if torch.cuda.is_available() else (1, 16)
TEXT = "The job held {} MiB while it waited for the next batch of data. "


class Accountant(transformers.TrainerCallback):
    def on_pre_optimizer_step(self, *_, **__):
        account.before_update()

    def on_optimizer_step(self, *_, **__):
        account.after_update()


def load_model_and_tokenizer():
    """Offline and without a cached copy, it is the same model with random weights, on bytes."""
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        return transformers.AutoModelForCausalLM.from_pretrained(MODEL), tokenizer.encode
    except (OSError, ValueError):
        if not os.environ.get("HF_HUB_OFFLINE"):
            raise
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6))
        return model, lambda text: list(text.encode())


def examples(first, count):
    texts = (TEXT.format(number) * (LENGTH // 8) for number in range(first, first + count))
    return [dict.fromkeys(["input_ids", "labels"], encode(text)[:LENGTH]) for text in texts]


transformers.set_seed(0)
account = Account()
model, encode = load_model_and_tokenizer()
trainer = transformers.Trainer(
    model,
    transformers.TrainingArguments(
        "output",
        num_train_epochs=1,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        gradient_accumulation_steps=ACCUMULATION,
        eval_strategy="epoch",
        logging_steps=1,
        save_strategy="no",
        report_to="wandb" if importlib.util.find_spec("wandb") else "none",
        disable_tqdm=True,
    ),
    train_dataset=examples(0, STEPS * ACCUMULATION * BATCH),
    eval_dataset=examples(5000, EVALUATION_BATCHES * BATCH),
    callbacks=[Accountant],
)
trainer.train()
log = trainer.state.log_history
account.losses = [entry[key] for entry in log for key in ("loss", "eval_loss") if key in entry]
account.save(
    trainer.args.process_index,
    steps=trainer.state.global_step,
    backwards=STEPS * ACCUMULATION,
    forwards=STEPS * ACCUMULATION,
    samples=STEPS * ACCUMULATION * BATCH,
    evaluates=True,
    model=model.name_or_path or "random weights",
)
