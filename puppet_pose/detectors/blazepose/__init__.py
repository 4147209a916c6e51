"""The default detector: our search and pose networks, fine-tuned from BlazePose."""
