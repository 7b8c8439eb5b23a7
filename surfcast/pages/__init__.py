"""What every HTML report shares. Each is one file that asks the network for nothing."""
