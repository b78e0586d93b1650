# This image has not been built or run by the project. docs/serving.md has the commands.
FROM vllm/vllm-openai:v0.36.0

COPY . /opt/logictrack
# The image's tilelang limits the version of Z3. Naming it keeps that limit in force.
RUN uv pip install --system --no-cache /opt/logictrack tilelang

EXPOSE 8000
ENTRYPOINT ["logictrack", "serve", "--host", "0.0.0.0"]
