"""`logictrack eval`: rows go to servers, records go to a folder, and a report is made of it."""
