# docker compose -f docker/compose.yaml up -d
name: engram

services:
  engram:
    image: engram
    build:
      context: ..
      dockerfile: docker/Dockerfile
    # This machine only. Set up TLS before you publish the port to a network.
    ports:
      - "127.0.0.1:7411:7411"
    volumes:
      - data:/var/lib/engram
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
