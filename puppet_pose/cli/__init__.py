"""The `puppet-pose` command."""
