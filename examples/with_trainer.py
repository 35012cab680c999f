"""Stop a Hugging Face Trainer, restore its best weights and print the diagnosis.

The model is a tiny DistilBERT and the task is made up, so that it needs no download.
"""

import torch
import transformers

import fitgap
from fitgap.integrations.transformers import StopAndDiagnose

transformers.set_seed(0)
tokens = torch.randint(1, 50, (400, 8))
labels = ((tokens < 25).sum(1) + torch.randn(400) > 4).long()
rows = [{"input_ids": ids, "labels": label} for ids, label in zip(tokens, labels, strict=True)]

config = transformers.DistilBertConfig(vocab_size=50, dim=32, hidden_dim=64, n_layers=1, n_heads=2)
model = fitgap.set_dropout(transformers.DistilBertForSequenceClassification(config), 0.1)
arguments = transformers.TrainingArguments(
    "trainer-output",
    num_train_epochs=40,
    learning_rate=3e-3,
    per_device_train_batch_size=50,
    per_device_eval_batch_size=200,
    eval_strategy="epoch",
    save_strategy="no",
    report_to="none",
)
stop = StopAndDiagnose(patience=8)
trainer = transformers.Trainer(
    model, arguments, train_dataset=rows[:200], eval_dataset=rows[200:], callbacks=[stop]
)
trainer.train()
