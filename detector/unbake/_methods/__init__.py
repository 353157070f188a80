"""The paper's three methods and their composite, with the sample, the model and the two engines."""
