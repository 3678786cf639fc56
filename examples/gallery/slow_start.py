"""The text is tokenized anew at every start. The cure reads tokens that were prepared once."""

import time

from tiny import CURED, Trainer, make_tokens, steps

trainer = Trainer()
time.sleep(0.5 if CURED else 31)  # stands for the tokenizer
for _ in steps(seconds=2):
    trainer.step(make_tokens())
