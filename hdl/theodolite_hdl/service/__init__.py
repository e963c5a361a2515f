"""What a board needs beside the datapath: the sensor's bus, a meter, the preview and the motors."""
