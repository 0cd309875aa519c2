"""Making Gymnasium envs, and turning their spaces into one canonical form and back."""
