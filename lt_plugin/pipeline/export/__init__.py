"""The exported folder: a trained model as JSON and safetensors."""
