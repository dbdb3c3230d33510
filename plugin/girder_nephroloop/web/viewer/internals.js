// The parts of HistomicsUI 1.8 and large_image 1.35 that are not public, and that we rely on.

/** @param {string} path Such as "histomicsui.router". @returns {any} */
const find = (path) => path.split(".").reduce((object, key) => object?.[key], girder.plugins);

export const ImageView = find("histomicsui.views.body.ImageView");
export const AnnotationSelector = find("histomicsui.panels.AnnotationSelector");
export const ContextMenu = find("histomicsui.views.popover.AnnotationContextMenu");
export const AnnotationModel = find("large_image_annotation.models.AnnotationModel");
export const toElement = find("large_image_annotation.annotations.geojs.convert");
export const router = find("histomicsui.router");
export const viewerEvents = find("histomicsui.events");

const METHODS = {
  "histomicsui.views.body.ImageView.prototype": `_editAnnotation _editElementShape _getConfig
    _editElementShapeFinish _openContextMenu _closeContextMenu _resetSelection mouseClickAnnotation
    openImage`,
  "histomicsui.panels.AnnotationSelector.prototype": `setItem _refreshAnnotations _saveAnnotation
    _debounceRender _debounceTriggerRedraw _deactivateAnnotation _setActiveAnnotationWithoutLoad`,
  "histomicsui.views.popover.AnnotationContextMenu.prototype": `_getAnnotationGroups
    _setStyleDefinition refetchStyles`,
  "large_image_annotation.models.AnnotationModel.prototype": "fetch save destroy elements",
  "large_image_annotation.annotations.geojs": "convert",
  "histomicsui.router": "setQuery getQuery navigate",
  "histomicsui.events": "on",
};

/** Those that this server's viewer lacks. */
export const missingInternals = () =>
  Object.entries(METHODS)
    .flatMap(([owner, names]) => names.split(/\s+/).map((name) => `${owner}.${name}`))
    .filter((path) => typeof find(path) !== "function");

/**
 * @param {any} Class
 * @param {string} name
 * @param {(self: any, proceed: (...others: any[]) => any, ...args: any[]) => any} wrapper
 *   `proceed` calls the original, with the same arguments unless it is given others.
 */
export function wrap(Class, name, wrapper) {
  const original = Class.prototype[name];
  Class.prototype[name] = function (/** @type {any[]} */ ...args) {
    return wrapper(
      this,
      (...others) => original.apply(this, others.length ? others : args),
      ...args,
    );
  };
}
