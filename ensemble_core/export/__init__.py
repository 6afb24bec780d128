"""What users take away: scored rows, spreadsheets, a report and a script."""
