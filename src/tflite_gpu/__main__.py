import sys

from tflite_gpu._commands.cli import main

sys.exit(main())
