"""The stages that the methods besides the paper's need. They take one lane."""
