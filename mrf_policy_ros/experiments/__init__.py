"""The paper's comparisons over many seeds, and the scripted teacher."""
