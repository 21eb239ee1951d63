"""Reading and writing media files. The only package that imports PyAV."""
