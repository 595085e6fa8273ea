# The API alone, without torch. Build it at the top of the checkout:
#   docker build -f docker/api.Dockerfile -t rollcall-api .
FROM python:3.11-slim

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
RUN python3 -m venv /opt/rollcall
ENV PATH=/opt/rollcall/bin:$PATH

WORKDIR /opt/source
COPY requirements.txt docker/api-requirements.txt ./
RUN pip install -r api-requirements.txt -c requirements.txt
COPY . .
# Its own list of dependencies has torch, which only a worker needs.
RUN pip install --no-deps .

# A new named volume takes the owner of the folder that it is mounted on.
RUN install -d -m 0700 -o 10001 -g 10001 /var/lib/rollcall /var/lib/rollcall/data /var/lib/rollcall/storage
USER 10001:10001
WORKDIR /var/lib/rollcall
ENV HOME=/var/lib/rollcall ROLLCALL_DATA_DIR=/var/lib/rollcall/data ROLLCALL_HOST=0.0.0.0 ROLLCALL_PORT=8000

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD python -c "import httpx; httpx.get('http://127.0.0.1:$ROLLCALL_PORT/ready', trust_env=False).raise_for_status()"
ENTRYPOINT ["rollcall"]
CMD ["serve", "--no-worker"]
