// node pico.js FIRMWARE.bin: an RP2040 whose UART0 is on the listening socket at descriptor 0.
// rp2040js has no boot ROM, so its last step is done here: running the first 256 bytes from RAM.
const { Simulator, ConsoleLogger, LogLevel } = require("rp2040js");

const simulator = new Simulator();
const chip = simulator.rp2040;
const [uart] = chip.uart;
const firmware = require("fs").readFileSync(process.argv[2]);
const boot = 0x41f00;
const waiting = [];

chip.logger = new ConsoleLogger(LogLevel.Error);
chip.flash.set(firmware);
chip.sram.set(firmware.subarray(0, 256), boot);
chip.core.PC = chip.core.SP = 0x20000000 + boot;

require("net")
  .createServer({ noDelay: true }, (socket) => {
    uart.onByte = (byte) => socket.write(Buffer.of(byte));
    socket.on("data", (bytes) => waiting.push(...bytes)).on("error", () => {});
  })
  .listen({ fd: 0 });

(function run() {
  if (waiting.length && !uart.rxFIFO.full) uart.feedByte(waiting.shift());
  for (let i = 0; i < 1000; ++i) simulator.clock.tick((chip.core.executeInstruction() * 1e3) / 133);
  setImmediate(run);
})();
