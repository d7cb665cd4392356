"""The driver's libraries for graphics and video, from the setting `driver.extras`."""
