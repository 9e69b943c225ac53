"""Runs models in the runtime. With no delegate, that gives the right answer."""


def open_model(content, delegate=None, resolver="BUILTIN_WITHOUT_DEFAULT_DELEGATES"):
    # Imported here, so that pytest can list the cases on a PC that has no runtime.
    from tflite_runtime.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=content,
        experimental_delegates=[delegate] if delegate else None,
        experimental_op_resolver_type=OpResolverType[resolver],
    )
    interpreter.allocate_tensors()
    return interpreter


def infer(interpreter, feeds):
    for item, values in zip(interpreter.get_input_details(), feeds, strict=True):
        interpreter.set_tensor(item["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(item["index"]) for item in interpreter.get_output_details()]
