"""Each validation loss is kept with its whole graph. The cure keeps only the number."""

from tiny import CURED, Trainer, gpu_memory, make_tokens

_, total = gpu_memory()
trainer = Trainer()
history = []
for _ in range(total // 2**28):
    trainer.step(make_tokens())
    loss = trainer.loss(make_tokens())
    history.append(loss.item() if CURED else loss)
