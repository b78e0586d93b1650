"""The controller: decode, cut, check, then accept or rewind."""
