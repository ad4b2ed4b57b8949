ingot_add_subfolders()
