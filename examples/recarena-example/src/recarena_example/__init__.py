from recarena import ModelSpec, hookimpl


@hookimpl
def recarena_models() -> list[ModelSpec]:
    summary = "A fading mean of the latest items' embeddings"
    return [
        ModelSpec(
            "mean_pool", "recarena_example.model:MeanPool", summary=summary, new_users=("history",)
        )
    ]
