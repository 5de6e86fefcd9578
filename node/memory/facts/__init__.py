"""Reading a workspace's files into facts. The rules' limits are not known here."""
