"""What tensorflow/lite takes from //tensorflow:tensorflow.bzl, for an open-source Linux build."""

workspace_root = "."

def clean_dep(label):
    return str(Label(label))

def if_oss(oss_value, google_value = []):
    return oss_value

def if_google(google_value, oss_value = []):
    return oss_value

def if_not_mobile(value):
    return value

if_not_windows = if_not_mobile

def _nothing(*args, **kwargs):
    return []

if_mobile = _nothing
py_test = _nothing
tf_binary_additional_srcs = _nothing
tf_cc_binary = _nothing
tf_cc_shared_object = _nothing
tf_cc_test = _nothing
tf_copts = _nothing
tf_custom_op_library = _nothing
tf_features_nolayering_check_if_ios = _nothing
tf_gen_op_libs = _nothing
tf_gen_op_wrapper_py = _nothing
tf_kernel_library = _nothing
tf_opts_nortti_if_android = _nothing
tf_opts_nortti_if_lite_protos = _nothing
transitive_hdrs = _nothing
