"""What any program needs: wording, other cores, compressed text, and keeping secrets out of output."""
