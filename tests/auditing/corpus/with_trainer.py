"""The Hugging Face Trainer, which rotates its checkpoints."""

import sys

import torch
import transformers

plant = "".join(sys.argv[1:])
transformers.set_seed(0)


class Texts(torch.utils.data.Dataset):
    def __init__(self, tokens, masking=0.0):
        self.tokens, self.masking = tokens, masking

    def __len__(self):
        return len(self.tokens)

    def __getitem__(self, index):
        ids = self.tokens[index].masked_fill(torch.rand(8) < self.masking, 1)
        return {"input_ids": ids, "labels": self.tokens[index, 0] * 7 % 11 % 2}


class Classifier(transformers.DistilBertForSequenceClassification):
    def eval(self):
        return self if plant == "evaluated_in_train_mode" else super().eval()


tokens = torch.randint(2, 500, (130, 8))
config = transformers.DistilBertConfig(vocab_size=500, dim=16, hidden_dim=32, n_layers=1, n_heads=2)
model = Classifier(config)
if plant == "dropout_on_output":
    model.classifier = torch.nn.Sequential(model.classifier, torch.nn.Dropout(0.1))
arguments = transformers.TrainingArguments(
    "output",
    num_train_epochs=6,
    learning_rate=0.02,
    weight_decay=1e-6 if plant == "decay_negligible" else 0.0,
    per_device_train_batch_size=16,
    eval_strategy="no" if plant == "no_validation" else "epoch",
    save_strategy="epoch",
    save_total_limit=1,
    load_best_model_at_end=plant not in ("last_weights_saved", "no_validation"),
    report_to="none",
    disable_tqdm=True,
)
start = 90 if plant == "train_validation_overlap" else 96
held = Texts(tokens[start:], 0.2 * (plant == "validation_augmented"))
transformers.Trainer(
    model, arguments, train_dataset=Texts(tokens[:96], 0.1), eval_dataset=held
).train()
