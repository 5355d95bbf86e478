# Set-up needs Debian 12, so this image stands in for the usual builder, and has its own `compile`.
FROM rust:1.94-bookworm
ENV SRC=/src OUT=/out
COPY . /src/tflite-repro
WORKDIR /src/tflite-repro
RUN printf '#!/bin/sh\nexec /src/tflite-repro/.clusterfuzzlite/build.sh\n' >/usr/local/bin/compile && chmod +x /usr/local/bin/compile
CMD ["compile"]
