# This image has not been built or run by the project. docs/operations.md has the commands.
FROM vllm/vllm-openai:v0.32.0

COPY . /opt/logictrack
RUN uv pip install --system --no-cache /opt/logictrack

EXPOSE 8000
ENTRYPOINT ["logictrack", "serve", "--host", "0.0.0.0"]
