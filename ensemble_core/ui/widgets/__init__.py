"""Controls and charts that several pages share."""
