"""Stand-ins for the serial ports that pyserial finds on the USB."""

from serial.tools.list_ports_common import ListPortInfo

ST, DAPLINK, SEGGER = 0x0483, 0x0D28, 0x1366


def usb_port(device, vendor, serial_number, product=None):
    port = ListPortInfo(device)
    port.vid, port.pid, port.serial_number = vendor, product, serial_number
    return port
