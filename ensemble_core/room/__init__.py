"""A room of visitors: who may enter, the table on offer, and the class challenge."""
