"""What real hardware needs: the rig check, the monitor, and stopping."""
