"""The default networks. An algorithm's builders may return any other `nn.Module`."""
