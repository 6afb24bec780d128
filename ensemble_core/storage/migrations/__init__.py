"""From each released format to the next. `chain` joins the steps."""
